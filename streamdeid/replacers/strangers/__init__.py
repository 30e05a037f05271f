"""CPP-DeID for video: observe each face, optimise a latent for its track, and render it."""
