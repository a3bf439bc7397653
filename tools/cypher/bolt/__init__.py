"""A graph on Neo4j, or on another server that speaks the Bolt protocol."""
