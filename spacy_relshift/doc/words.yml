# The English words that the resolver's rules know.
male_titles: mr sir lord king prince duke baron count sheikh father brother rabbi emperor
female_titles: mrs ms miss madam dame lady queen princess duchess baroness countess sister empress
titles: >-
  asst assoc dr doctor prof professor president vice senator sen governor gov mayor minister prime chancellor
  judge justice general gen colonel col major maj captain capt lieutenant lt sergeant sgt admiral
  adm commander rev reverend bishop archbishop cardinal pope rep representative congressman
  congresswoman secretary chairman chairwoman chief ambassador hon coach officer detective
# Titles too, which may follow the name of a firm.
offices: ceo cfo coo cto cmo ciso vp svp evp
male_nouns: >-
  man husband son father brother uncle nephew grandson grandfather boyfriend widower actor businessman
  spokesman
female_nouns: >-
  woman wife daughter mother sister aunt niece granddaughter grandmother girlfriend widow actress
  businesswoman spokeswoman
# Those of either sex.
person_nouns: >-
  child parent cousin sibling spouse partner friend colleague neighbour neighbor boss assistant
  deputy successor predecessor teacher mentor lawyer attorney doctor manager agent official analyst
  witness resident spokesperson
kin: >-
  son sons father grandson grandfather daughter daughters mother granddaughter grandmother uncle aunt
  nephew niece cousin child children heir namesake
ownership: >-
  parent owner owns owned belongs controls controlled acquired bought subsidiary unit division arm
  branch affiliate part
generations: jr sr ii iii iv junior senior
# Each is read as the first of its line.
legal_forms:
  - inc incorporated corp corporation co company
  - ltd limited plc
  - llc
  - llp
  - gmbh
  - ag
  - sa
  - nv
  - bv
  - fc afc
# "Norvale" is short for a name that goes on with only these.
trades: >-
  airlines airways bank brewery college communications company computer electric electronics energy
  enterprises foods group holdings industries insurance international laboratories labs mining motor
  motors oil partners pharmaceuticals railway records software steel studios systems technologies
  technology university
# A name that ends with one of these is an organisation's.
bodies: >-
  academy agency airlines airways association bank club college committee company conservatoire
  conservatory corporation council fc foundation group holdings industries institute ministry motors
  orchestra party records rovers school society studios technologies universidad
  université university wanderers
# "The company" may be any of these. "The club" has to be called one.
any_body: business company corporation firm group manufacturer organisation organization startup
# Other nouns for a firm, after which "the company" may be that one.
other_bodies: airline bank subsidiary affiliate rival competitor supplier maker lender retailer
minor_words: of and the for in on at de la du des der von van to a
auxiliaries: is was are were has had have
# After "it", these say that it stands for nothing.
empty_verbs: >-
  seems seemed appears appeared rained rains snowed took takes happened turned turns remains follows
  depends matters
male_names: >-
  aaron adam ahmed alan albert alberto alexander alfred ali andreas andrew anthony antonio arthur
  barack barry ben benjamin bernard bill bob brian bruce carl carlos charles christian christopher
  colin craig dan daniel dave david dennis derek diego donald douglas edmund edward emil eric ernest
  eugene fernando francesco francis francisco frank franz fred frederick friedrich gary geoffrey
  georg george gerald giovanni giuseppe gordon graham greg gregory hans harold harry hassan heinrich
  henri henry herbert howard hugh ian igor isaac ivan jack jacob jacques james jason javier jeff
  jeffrey jeremy jim joe johann john jonathan jorge jose josé joseph joshua juan justin karl keith
  kenneth kevin larry lawrence leo leonard louis luca luigi luis manuel marco marcus mario mark martin
  matt matthew michael miguel mike mohamed mohammed muhammad nathan neil nicholas nick nicolas nikolai
  norman oliver omar oscar otto pablo patrick paul pedro peter philip pierre rafael raj ralph raymond
  richard robert roberto roger ronald roy russell ryan samuel scott sean sergei simon stanley stefan
  stephen steve steven stuart theodore thomas tim timothy tom tony victor vincent vladimir walter
  wayne wilhelm william wolfgang
female_names: >-
  ada agnes aisha alexandra alice alison amanda amelia amy ana angela ann anna anne barbara beatrice
  betty brenda carmen carol caroline catherine charlotte christina christine claire clara claudia
  cynthia deborah diana diane donna dora doris dorothy edith eleanor elena elisabeth eliza elizabeth
  ellen emily emma esther eva fatima fiona florence frances grace hannah harriet heather helen helena
  hillary ingrid irene isabel isabella jacqueline jane janet jennifer jessica joan joanna josephine
  joyce judith judy julia julie karen kate katherine kathleen laura lauren linda lisa louise lucy
  margaret maria marie marilyn martha mary megan melissa michelle monica nancy natalia natalie nicole
  nina olga olivia pamela patricia paula priya rachel rebecca rita rosa rose ruth sally samantha
  sandra sara sarah sharon shirley sofia sophia sophie stephanie sue susan sylvia teresa theresa
  victoria virginia wendy
