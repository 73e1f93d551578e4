CREATE TABLE safe (age text, town text, score numeric);
COPY safe FROM STDIN;
[50..59]	\N	2.5
[30..34]	Århus	1.5
[30..34]	Århus	2
[50..59]	\N	3
\.
COMMENT ON TABLE safe IS '{
 "format": "reticent-release",
 "version": 1,
 "command": "anonymize",
 "method": "local",
 "guarantee": {
  "kind": "checked",
  "statement": "Every group of rows that look alike holds at least 2 people.",
  "attacker": "Knows a person''s age, town, and wants their row or their sensitive values.",
  "not_covered": [
   "Anyone who also knows a person''s score.",
   "Whether a person is in the data at all.",
   "Comparing this release with another about the same people."
  ],
  "terms": {
   "k": 2,
   "quasi": [
    "age",
    "town"
   ],
   "sensitive": [],
   "models": [
    {
     "name": "k-anonymity",
     "k": 2
    }
   ],
   "rows_are_people": true,
   "person": null
  }
 },
 "parameters": {
  "kept": [
   "score"
  ],
  "pseudonymized": [],
  "shifted": [],
  "types": {
   "age": "number",
   "town": "category",
   "score": "number"
  },
  "safe_harbor": {}
 },
 "labels": {},
 "randomness": "system",
 "sha256": "063198c8332bdaf0d22f6519ffc627c69fbe9d00b08016ecdc0b3ca7f897b383"
}
';
