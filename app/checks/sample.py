"""The checks' own tiny corpus. No model can know its answer without reading it."""

QUESTION = "How many keys does the Tern Island lighthouse keep in its safe?"
ANSWER = "The Tern Island lighthouse keeps 37 keys in its safe."
ASIDE = "The ferry to the mainland does not sail when there is fog."
FACT = "37"
