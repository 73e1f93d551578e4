"""Presidio's default analyzer on JSON texts from standard input: its CPU seconds and its spans."""

import json
import sys
import time

import tldextract
from presidio_analyzer import AnalyzerEngine, BatchAnalyzerEngine
from presidio_analyzer.nlp_engine import NlpEngineProvider

# Left alone, this library downloads a list of domains in the middle of the run.
tldextract.extract = tldextract.TLDExtract(suffix_list_urls=(), cache_dir=None)

provider = NlpEngineProvider()
model, language = sys.argv[1:]
provider.nlp_configuration["models"] = [{"lang_code": language, "model_name": model}]
engine = AnalyzerEngine(nlp_engine=provider.create_engine(), supported_languages=[language])
analyzer = BatchAnalyzerEngine(engine)
analyzer.analyze_iterator(["Ann Lee rang 617-555-0100."], language)

runs = []
for texts in json.load(sys.stdin):
    started = time.process_time()
    results = analyzer.analyze_iterator(texts, language, batch_size=64)
    spans = [[(r.start, r.end, r.entity_type) for r in found] for found in results]
    runs.append((time.process_time() - started, spans))
json.dump(runs, sys.stdout)
