"""One long video on many workers: cut into parts, tracked, stitched, rendered and joined."""
