"""Moved to `nircli.rules.importing`."""

from nircli.rules.importing import importer_findings as importer_findings
