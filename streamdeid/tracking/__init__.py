"""Join detections into tracks that cover a face in every frame."""
