"""What tests and benchmarks share: real faces, a check for exposure, and a camera, server and viewer on loopback."""
