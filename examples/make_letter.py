"""Write letter.pdf to the current folder: a made-up letter, with a black box drawn over a name."""

from pathlib import Path

PAGE = """
BT /F1 15 Tf 30 165 Td (Discharge letter) Tj /F1 11 Tf 18 TL 0 -10 Td
(Patient: Nurti Gormo, born 4 May 1971) '
(Mr Gormo was admitted on 10 March 2025 with pneumonia.) '
(He took amoxicillin 500 mg, and denies chest pain.) '
(His daughter Alba Tessin will collect him.) '
(Questions to Dr. Ann Lee, on 617-555-0100.) ' ET
95 80 58 13 re f
"""
OBJECTS = [
    "<< /Type /Catalog /Pages 2 0 R >>",
    "<< /Type /Pages /Kids [3 0 R] /Count 1 >>",
    "<< /Type /Page /Parent 2 0 R /MediaBox [0 40 360 200] /Contents 4 0 R"
    " /Resources << /Font << /F1 5 0 R >> >> >>",
    f"<< /Length {len(PAGE)} >>\nstream\n{PAGE}\nendstream",
    "<< /Type /Font /Subtype /Type1 /BaseFont /Helvetica >>",
]

body, table = "%PDF-1.4\n", "xref\n0 6\n0000000000 65535 f \n"
for number, content in enumerate(OBJECTS, 1):
    table += f"{len(body):010} 00000 n \n"
    body += f"{number} 0 obj\n{content}\nendobj\n"
trailer = f"trailer\n<< /Size 6 /Root 1 0 R >>\nstartxref\n{len(body)}\n%%EOF\n"
Path("letter.pdf").write_bytes((body + table + trailer).encode("ascii"))
