"""What looks at a picture: detectors, the tracker, the face mesh and the recogniser."""
