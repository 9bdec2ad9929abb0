"""Other English names for things in shops, most of which a small text encoder does not know."""

from typing import Final

from maywant.models.text.normalization import stem

# British, American and everyday names. Each group ends with a semicolon.
_GROUPS = """
aubergine, eggplant; courgette, zucchini; rocket, arugula; coriander, cilantro; swede, rutabaga;
beetroot, beets; spring onion, scallion, green onion; capsicum, bell pepper; mangetout, snow peas;
chickpeas, garbanzo; broad beans, fava beans; prawns, shrimp; crisps, chips; biscuits, cookies;
sweets, candy; minced beef, beef mince, ground beef; icing sugar, powdered sugar; treacle, molasses;
cornflour, cornstarch; plain flour, all purpose flour; bicarbonate of soda, baking soda;
double cream, heavy cream; porridge, oatmeal; ketchup, catsup; mayo, mayonnaise; yoghurt, yogurt;
fizzy drink, soft drink, soda; ice lolly, popsicle; candy floss, cotton candy; veggies, vegetables;
nappies, diapers; dummy, pacifier; pushchair, pram, buggy, stroller; cot, crib; babygrow, onesie;
loo roll, toilet roll, toilet paper, bath tissue; kitchen roll, paper towels; serviettes, napkins;
cling film, plastic wrap; tin foil, aluminum foil; washing up liquid, dish soap; plasters, bandages;
washing powder, laundry detergent; bin bags, bin liners, trash bags; cotton buds, cotton swabs;
dustbin, rubbish bin, garbage can, trash can; rubbish, garbage, trash; hoover, vacuum cleaner;
paracetamol, acetaminophen; sun cream, sunblock, sunscreen; nail varnish, nail polish;
fridge, refrigerator; cooker, stove, range; hob, cooktop; worktop, countertop; tap, faucet;
washing machine, washer; tumble dryer, clothes dryer; barbecue, bbq, grill; skillet, frying pan;
cutlery, flatware, silverware; crockery, dinnerware; jug, pitcher; tea towel, dish towel;
oven glove, oven mitt; tin opener, can opener; flannel, washcloth; duvet, comforter; rug, mat;
settee, couch, sofa; wardrobe, armoire; chest of drawers, dresser; bedside table, nightstand;
cushion, pillow; curtains, drapes; picture frame, photo frame; fairy lights, string lights;
xmas, christmas; baubles, ornaments; bunting, pennant banner; wrapping paper, gift wrap;
spanner, wrench; torch, flashlight; allen key, hex key; plasterboard, sheetrock, drywall;
skirting board, baseboard; timber, lumber; white spirit, mineral spirits; hosepipe, garden hose;
strimmer, weed whacker, weed eater, string trimmer; secateurs, pruning shears; loo, toilet;
smoke detector, smoke alarm; extension lead, extension cord; plug socket, outlet; tarpaulin, tarp;
jumper, pullover, sweater; trousers, pants; trainers, sneakers; wellies, wellingtons, rain boots;
dressing gown, bathrobe; pyjamas, pajamas; dungarees, overalls; waistcoat, vest; knickers, panties;
swimming costume, bathing suit, swimsuit; tee, t shirt; handbag, purse; rucksack, backpack;
bum bag, fanny pack; brolly, umbrella; jewellery, jewelry; specs, spectacles, glasses;
mobile phone, cell phone, smartphone; telly, television, tv; earphones, earbuds; bike, bicycle;
tyre, tire; windscreen, windshield; rubber, eraser; biro, ballpoint pen; drawing pins, thumbtacks;
sellotape, sticky tape, scotch tape; cuddly toy, soft toy, stuffed animal, plush toy;
grey, gray; colour, color; aluminium, aluminum; mould, mold;
"""

_Phrase = tuple[str, ...]


def _other_names() -> dict[_Phrase, list[_Phrase]]:
    found: dict[_Phrase, list[_Phrase]] = {}
    for group in _GROUPS.split(";")[:-1]:
        names = [tuple(name.split()) for name in group.split(",")]
        for name in names:
            found[tuple(map(stem, name))] = [other for other in names if other != name]
    return found


OTHER_NAMES: Final = _other_names()  # by a name's stems
