"""Head pose, gaze and expression, read from the original for --save-signals."""
