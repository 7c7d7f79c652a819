"""The public side: forms, sign-in, redemption and clients' own pages. No route here acts with a staff role."""
