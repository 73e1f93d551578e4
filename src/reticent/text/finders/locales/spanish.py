"""Closed classes of Spanish words. Streets and hospitals are also in Catalan and Galician."""

from reticent.text.finders.language import Language
from reticent.text.finders.words import UNITS

SPANISH = Language(
    "es",
    "Spanish",
    classes={
        "unit": f"{UNITS} ui gr cms lpm comprimido comprimidos gotas litros gramos ul mm3",
        "particle": "van von der di da dos das do du ben bin mac i",
        "street": (
            "calle avenida avda avd av avinguda paseo pº pso passeig plaza pz pza plza plaça praza "
            "carretera ctra crta carrer rúa camino camí ronda travesía travessera rambla glorieta "
            "pasaje callejón bulevar boulevard blvd urbanización urb polígono calzada autovía "
            "cuesta alameda diagonal jirón carrera cra"
        ),
        "flat": (
            "piso puerta pta portal escalera esc bloque edificio bajo ático dcha dcho der drcha "
            "izq izda izqda izdo apartado apdo apto km nº"
        ),
        "area": "ciudad pueblo localidad provincia municipio barrio colonia población país comarca",
        "saint": "san santa santo sant virgen nuestra ntra",
        "clinic": (
            "hospital hospitalario hospitalaria clínic sanatorio policlínica complejo complexo "
            "ambulatorio consultorio residencia centro"
        ),
        "medical": "clínica clínico universitario universitaria universitari general salud",
        "ward": "servicio unidad sección departamento dpto consulta planta urgencias área",
        "body": (
            "universidad universitat facultad instituto institut fundación fundació colegio "
            "escuela ayuntamiento ministerio consejería asociación mutua juzgado tribunal"
        ),
        "company": "sl slu sa empresa banco grupo laboratorios compañía inc ltd gmbh",
        "title": "sr sra srta sres don doña dña dr dra dres prof profa lic ing",
        "rank": (
            "señor señora señorita doctor doctora profesor profesora médico médica enfermero "
            "enfermera cirujano residente adjunto jefe jefa juez jueza abogado abogada agente "
            "director directora responsable facultativo"
        ),
        "kin": (
            "esposa esposo marido hijo hija hijos madre padre padres hermano hermana pareja amigo "
            "amiga vecino vecina tío tía primo prima sobrino sobrina nieta abuelo abuela cuidadora"
        ),
        "human": "paciente cliente usuario usuaria varón hombre mujer niño niña titular testigo",
        "name": "nombre nombres apellido apellidos llamado llamada llama llamo firmado fdo",
        "greeting": "estimado estimada querido querida hola gracias saludos atentamente",
        "born": "nacido nacida nacimiento nació natural",
        "address": "domicilio dirección vive reside correspondencia cp",
        "contact": "teléfono tel telf tfno tlf móvil celular fax email mail correo",
        "record": "nhc nass nss dni nie nif cip cipa nºcol colegiado episodio expediente historia",
        "field": "edad sexo fecha ingreso alta diagnóstico tratamiento motivo antecedentes datos",
        "month": (
            "enero febrero marzo mayo junio agosto septiembre setiembre octubre noviembre diciembre"
        ),
        "may": "abril julio",
        "weekday": "lunes martes miércoles jueves viernes sábado",
        "period": "año años mes meses semana semanas día días hora horas",
        "currency": "euro euros eur pesos dólares pesetas",
        "ailment": (
            "enfermedad síndrome sd sdme signo maniobra técnica test prueba escala índice "
            "clasificación criterios tinción linfoma sarcoma tumor quiste fractura sonda catéter "
            "células cápsula conducto tipo método virus fenómeno reflejo estadio grado incisión "
            "intervención operación inventario cuestionario solución posición"
        ),
        "article": "el la los las un una",
        "pronoun": "yo ella ellos usted le les lo se me nos que",
        "possessive": "mi mis tu su sus nuestro",
        "be": "es son era fue está ha han",
        "and": "y e o",
        "of": "de del",
        "in": "en",
        "to": "a al",
        "from": "desde hasta",
        "by": "por",
        "for": "para",
        "with": "con sin",
    },
    cues={
        "short months": "ene feb mar abr may jun jul ago sep sept set oct nov dic",
        "regions": "ES MX AR CO CL",
        "numbers": (
            "primero uno dos tres cuatro cinco seis siete ocho nueve diez once doce trece catorce "
            "quince dieciséis diecisiete dieciocho diecinueve veinte veintiuno veintidós "
            "veintitrés veinticuatro veinticinco veintiséis veintisiete veintiocho veintinueve "
            "treinta cuarenta cincuenta sesenta setenta ochenta noventa mil novecientos"
        ),
        "dated": "el del al día fecha desde hasta",
        "id": (
            "nhc nass nss ss dni nie nif cip cipa tsi curp rut rfc cédula pasaporte nºcol col "
            "colegiado matrícula episodio expediente historia hc póliza afiliación cuenta id "
            "referencia ref"
        ),
        "phone": "teléfono teléfonos tel telf tfno tfn tlf tlfno móvil celular fax ext extensión",
        "link": "nº n no núm número es de el clínica al",
        "room": "habitación cama",
        "origin": "nacionalidad raza etnia ascendencia religión",
        "called": "llama llamo llamaba",
        "password": "contraseña clave usuario",
        "name": "nombre nombres apellido apellidos firmado fdo",
        "address": "domicilio dirección",
    },
)
