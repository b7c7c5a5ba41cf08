"""All that is guessed about a user's file, each rule with its reason.

A guess is acted on only where the file has one reading. Otherwise it stops the run, or words the
choices that the user is offered.
"""
