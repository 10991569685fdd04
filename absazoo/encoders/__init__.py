"""Text to vectors: transformers, word vectors and dependency parses."""
