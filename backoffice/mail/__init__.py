"""The workspace's mail: its messages, stopped addresses and wording."""
