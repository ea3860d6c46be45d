"""The compiled loops that several packages share: arrays in, arrays out."""
