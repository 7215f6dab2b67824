"""Everything that knows an earlier stored format, with a file for each kind of stored thing.

A reader calls one function from here, and from then on sees today's format only. These functions
work on the stored values alone and import no model, so that each goes on describing its own format
however the models change. What they need of today's code is passed in as a function.
"""
