"""From a message to actions. A model reads meaning; code reads commands, answers, verdicts and examples."""
