"""NetCDF, atomic files, states, and format versions with their migrations."""
