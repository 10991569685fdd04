"""The published results: records of runs, and the pages and plots that are written from them."""
