"""The population model: ability given everything else that is known of a person."""
