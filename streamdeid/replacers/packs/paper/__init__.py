"""CPP-DeID on its published models: e4e, StyleGAN2, ArcFace, DAN and a gender ResNet-18."""
