"""The mathematics: arrays in, arrays out. No I/O, clock, gRPC or store."""
