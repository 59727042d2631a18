"""The Dataview plugin's query language, as of version 0.5.70."""
