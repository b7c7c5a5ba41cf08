"""Kadengye, Cools, Ceulemans and Van den Noortgate: missing item scores."""
