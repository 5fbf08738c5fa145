"""The optimizers that the verdict and the embedding share."""
