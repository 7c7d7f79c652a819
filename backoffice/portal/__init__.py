"""The portal for staff: organizations, projects and the review of documents."""
