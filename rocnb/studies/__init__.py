"""The papers' simulation studies, run on the same kernels as users' analyses."""
