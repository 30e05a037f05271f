"""A camera, an RTSP server and a viewer on loopback, for the live tests, the benchmark and the soak."""
