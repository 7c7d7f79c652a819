"""The portal for clients."""
