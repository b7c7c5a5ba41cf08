"""Users' files. Each passes once through format, roles, codes and Dataset."""
