"""PCA, nearest neighbours, vector kernels, threads and sampling."""
