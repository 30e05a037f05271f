"""Put replacements and masks into a frame."""
