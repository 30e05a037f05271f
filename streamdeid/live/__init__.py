"""Relay cameras: to an RTSP server, to recordings, or to both."""
