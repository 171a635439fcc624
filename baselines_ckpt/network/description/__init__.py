"""The description of a policy: a Network of layers and a head, which names its variables and holds no weights."""
