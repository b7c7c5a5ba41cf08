"""The pages of the two papers and of the studies that extend them."""
