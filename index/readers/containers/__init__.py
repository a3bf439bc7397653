"""Read the files that hold other files, which are called their members: zip archives and e-mail messages."""
