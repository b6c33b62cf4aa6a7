//! Renames an object, or a key, port or volume of one.
//!
//! It edits the declaration first, and analyses to see what that renames in each unit. Then it edits
//! each use that has not followed by itself, and [`consequences`] judges the whole.

use kubetf_chart::trace::Relation;
use kubetf_hcl::Address;
use kubetf_kubernetes::references::Part;
use kubetf_kubernetes::{FieldPath, Json, ObjectRef};
use kubetf_provider::helm::in_values;
use rustc_hash::FxHashSet;
use smol_str::SmolStr;

use super::declarations::{Declaration, declarations};
use super::splices::{Place, Splices};
use super::units::{self, Located, Member};
use super::uses::UseFinder;
use super::{Rename, TOO_MANY_UNITS, consequences};
use crate::fixes::TextEdit;
use crate::fixes::compare::{self, ObjectPair};
use crate::unit::UnitLookup;
use crate::{Analysis, ObjectId, value_behind};

const MAX_NAME_LENGTH: usize = 253;

/// The ways to make a rename, the narrowest first. The flag says whether other names and labels may
/// change with it, because they come from the same text.
const ATTEMPTS: [(Place, bool); 3] =
    [(Place::Origin, false), (Place::Field, false), (Place::Origin, true)];

/// A declaration that the rename changes, in any unit.
pub(super) struct Renamed<'a> {
    pub at: Located<'a>,
    pub declaration: Declaration,
    pub new_name: SmolStr,
}

/// A field that must have this value in the end.
pub(super) struct Use<'a> {
    pub at: Located<'a>,
    pub path: FieldPath,
    pub new_name: SmolStr,
}

pub(super) struct RenameAttempt<'a> {
    /// The current unit comes first.
    pub members: &'a [Member<'a>],
    pub new_name: &'a str,
    pub may_spread: bool,
    pub splices: Splices<'a>,
    pub renamed: Vec<Renamed<'a>>,
    pub uses: Vec<Use<'a>>,
    pub consequences: Vec<String>,
}

pub(super) fn rename(
    units: &dyn UnitLookup,
    names: &[(ObjectId, Declaration)],
    new_name: &str,
) -> Result<Rename, String> {
    // These characters need no escape in any language. The checks know each kind's own rules.
    let is_plain = new_name.chars().all(|c| c.is_ascii_alphanumeric() || "-._:@".contains(c));
    if !is_plain || !(1..=MAX_NAME_LENGTH).contains(&new_name.len()) {
        return Err(format!(
            "a name has 1 to {MAX_NAME_LENGTH} letters, digits, `-`, `_`, `.`, `:` and `@`"
        ));
    }
    if names.iter().all(|(_, declaration)| declaration.name == new_name) {
        return Ok(Rename::default());
    }

    let others = units.all_others().ok_or(TOO_MANY_UNITS)?;
    let all = [units.current()].into_iter().chain(others.iter().map(AsRef::as_ref));
    let members: Vec<_> = all.map(Member::new).collect();
    let mut subjects = Vec::new();
    for (id, declaration) in names {
        let object =
            members[0].objects().find(|object| object.id() == *id).ok_or("the text has changed")?;
        let at = Located { member: 0, object };
        subjects.push(Renamed { at, declaration: declaration.clone(), new_name: new_name.into() });
    }

    let mut refusal = String::new();
    for (place, may_spread) in ATTEMPTS {
        let splices = Splices::new(units, place);
        let (renamed, uses, consequences) = Default::default();
        let attempt = RenameAttempt {
            members: &members,
            new_name,
            may_spread,
            splices,
            renamed,
            uses,
            consequences,
        };
        match attempt.run(&subjects, place) {
            Ok(rename) => return Ok(rename),
            Err(why) => refusal = why,
        }
    }
    Err(refusal)
}

impl<'a> RenameAttempt<'a> {
    fn run(mut self, subjects: &[Renamed<'a>], place: Place) -> Result<Rename, String> {
        for subject in subjects {
            self.edit_declaration(subject)?;
        }
        let (_, analyses) = self.analyse()?;
        for (member, after) in analyses.iter().enumerate() {
            if let Some(after) = after {
                self.find_renamed(member, after, subjects, place)?;
            }
        }
        if let Some(subject) = subjects
            .iter()
            .find(|subject| self.new_name_of(subject.at, &subject.declaration).is_none())
        {
            // A typed resource has no value for a name that the provider refuses.
            if let Some(after) = &analyses[0] {
                consequences::ensure_no_new_error(&self.members[0], after)?;
            }
            return Err(self.not_editable(subject.at, &subject.declaration.path));
        }

        self.find_uses()?;
        for Use { at, path, new_name } in &self.uses {
            let now = analyses[at.member]
                .as_ref()
                .and_then(|after| after.objects.iter().find(|it| it.id() == at.object.id()));
            let has_followed = now.is_some_and(|now| {
                now.prepared.object.at(path) != at.object.prepared.object.at(path)
            });
            let evaluation = &self.members[at.member].unit.analysis().input.evaluation;
            if !has_followed && self.splices.set(evaluation, at.object, path, new_name).is_none() {
                return Err(self.not_editable(*at, path));
            }
        }
        self.edit_switched_off_uses()?;

        let (edits, analyses) = self.analyse()?;
        let consequences = consequences::of(self, &analyses)?;
        Ok(Rename { edits, consequences, next_step: None })
    }

    fn edit_declaration(
        &mut self,
        Renamed { at, declaration, new_name }: &Renamed<'_>,
    ) -> Result<(), String> {
        let is_taken = |other: &Declaration| {
            let parts = other.part.as_ref().zip(declaration.part.as_ref());
            other.name == *new_name
                && other.owner == declaration.owner
                && parts.is_some_and(|(a, b)| a.is_like(b))
        };
        if let Some(Declaration { part: Some(part), .. }) =
            declarations(at.object).into_iter().find(is_taken)
        {
            return Err(format!("{} has a {part} already", at.object.label()));
        }

        let evaluation = &self.members[0].unit.analysis().input.evaluation;
        let edited = if declaration.is_key() {
            self.splices.rename_key(evaluation, at.object, &declaration.path, new_name)
        } else {
            self.splices.set(evaluation, at.object, &declaration.path, new_name)
        };
        edited.ok_or_else(|| self.not_editable(*at, &declaration.path))
    }

    /// Analyses each unit that reads an edited file.
    fn analyse(&self) -> Result<(Vec<TextEdit>, Vec<Option<Analysis>>), String> {
        const OVERLAP: &str = "two of its edits would overlap";
        let edits = self.splices.edits().ok_or(OVERLAP)?;
        let mut analyses = Vec::new();
        for Member { unit, .. } in self.members {
            let is_reached = self.splices.files().any(|file| unit.path_of(file).is_some());
            analyses.push(if is_reached {
                Some(unit.analyse_with(&edits).ok_or(OVERLAP)?)
            } else {
                None
            });
        }
        Ok((edits, analyses))
    }

    pub fn pairs<'b>(
        &self,
        member: usize,
        after: &'b Analysis,
    ) -> Result<Vec<ObjectPair<'b>>, String>
    where
        'a: 'b,
    {
        let member = &self.members[member];
        let pairs = compare::pair_objects(member.unit.analysis(), after);
        let is_same = |pairs: &Vec<ObjectPair<'_>>| {
            pairs.iter().all(|(old, new)| old.address() == new.address())
        };
        pairs.filter(is_same).ok_or_else(|| {
            format!(
                "the name also decides which instances there are{}, as a key of `for_each` does",
                member.suffix()
            )
        })
    }

    /// The instances of a subject's block are renamed with it, in every unit.
    fn find_renamed(
        &mut self,
        member: usize,
        after: &Analysis,
        subjects: &[Renamed<'_>],
        place: Place,
    ) -> Result<(), String> {
        let pairs = self.pairs(member, after)?;
        let written =
            self.members[member].objects().filter(|object| object.desired.rendered().is_none());
        for (object, (_, new)) in written.zip(pairs) {
            for declaration in declarations(object) {
                let new_name =
                    declaration.name_in(new, self.new_name).filter(|new| *new != declaration.name);
                let Some(new_name) = new_name else { continue };
                let is_asked_for = subjects.iter().any(|subject| {
                    type_and_name(subject.at.object.address()) == type_and_name(object.address())
                        && subject.declaration.path == declaration.path
                        && (place == Place::Origin || subject.declaration.name == declaration.name)
                });
                if !is_asked_for && !self.may_spread {
                    return Err(format!("it would also rename {}", object.label()));
                }
                self.renamed.push(Renamed {
                    at: Located { member, object },
                    declaration,
                    new_name,
                });
            }
        }
        Ok(())
    }

    pub fn new_name_of(&self, at: Located<'_>, declaration: &Declaration) -> Option<&SmolStr> {
        let mut renamed = self.renamed.iter().filter(|renamed| renamed.at.is(&at));
        renamed.find(|renamed| renamed.declaration == *declaration).map(|renamed| &renamed.new_name)
    }

    fn find_uses(&mut self) -> Result<(), String> {
        let mut creators = rustc_hash::FxHashMap::<&ObjectRef, _>::default();
        let mut uses = Vec::new();
        for (member, unit) in self.members.iter().enumerate() {
            for object in unit.objects() {
                let (user, finder) = (Located { member, object }, UseFinder::new(object));
                for renamed in &self.renamed {
                    let Renamed { at, declaration, new_name } = renamed;
                    let paths = finder.uses_of(at.object, declaration);
                    let passes_on_key = finder.passes_on_key(at.object, declaration);
                    if paths.is_empty() && !passes_on_key {
                        continue;
                    }
                    let owner = &declaration.owner;
                    let creators = creators
                        .entry(owner)
                        .or_insert_with(|| units::creators(self.members, owner));
                    if !self.means(user, renamed, creators)? {
                        continue;
                    }
                    self.ensure_no_other_port(user, &finder, renamed)?;
                    if passes_on_key {
                        let (label, suffix) = (object.label(), unit.suffix());
                        self.consequences.push(format!(
                            "{label}{suffix} takes every key, so its program must now look for `{new_name}`."
                        ));
                    }
                    for path in paths {
                        let (at, path) = self.written_field(user, path)?;
                        uses.push(Use { at, path, new_name: new_name.clone() });
                    }
                }
            }
        }
        self.uses = uses;
        Ok(())
    }

    /// Whether the user's name means the renamed object, and not its namesake in another unit.
    fn means(
        &self,
        user: Located<'_>,
        renamed: &Renamed<'_>,
        creators: &[Located<'a>],
    ) -> Result<bool, String> {
        if user.member == renamed.at.member {
            return Ok(units::nearness(self.members, user, renamed.at).is_some());
        }
        let nearest = units::nearest(self.members, user, creators);
        if !nearest.iter().any(|creator| creator.member == renamed.at.member) {
            return Ok(false);
        }
        let is_renamed_alike = |creator: &Located<'_>| {
            let mut alike = self.renamed.iter().filter(|other| other.at.member == creator.member);
            alike.any(|other| {
                other.declaration == renamed.declaration && other.new_name == renamed.new_name
            })
        };
        if nearest.iter().all(is_renamed_alike) {
            return Ok(true);
        }
        let (label, suffix) = (user.object.label(), self.members[user.member].suffix());
        Err(format!(
            "kubetf cannot tell which of several units' {} is the one that {label}{suffix} means",
            renamed.declaration.owner
        ))
    }

    /// A selector has one name for the port of all that it chooses.
    fn ensure_no_other_port(
        &self,
        user: Located<'_>,
        finder: &UseFinder<'_>,
        renamed: &Renamed<'_>,
    ) -> Result<(), String> {
        let Some(port @ Part::PortName(_)) = &renamed.declaration.part else { return Ok(()) };
        for object in self.members[renamed.at.member].objects() {
            let other = Located { member: renamed.at.member, object };
            let is_chosen = finder
                .selections_of(object)
                .any(|it| it.ports.iter().any(|(_, used)| used == port));
            let keeps_it = |own: &Declaration| {
                own.part.as_ref() == Some(port) && self.new_name_of(other, own).is_none()
            };
            if is_chosen && declarations(object).iter().any(keeps_it) {
                return Err(format!(
                    "{} uses that name for a port of {} too",
                    user.object.label(),
                    object.label()
                ));
            }
        }
        Ok(())
    }

    /// A field of a chart's object is written in the release's values, if anywhere.
    fn written_field(
        &self,
        user: Located<'a>,
        path: FieldPath,
    ) -> Result<(Located<'a>, FieldPath), String> {
        let member = &self.members[user.member];
        let Some(release) =
            member.unit.analysis().release_of(user.object).filter(|_| !user.object.is_release())
        else {
            return Ok((user, path));
        };
        let source = value_behind(release, user.object, &path).filter(|source| {
            source.relation == Relation::Equal
                && release.values.at(&source.path) == user.object.prepared.object.at(&path)
        });
        let object = member
            .objects()
            .find(|object| object.is_release() && object.address() == user.object.address());
        match source.zip(object) {
            Some((source, object)) => Ok((Located { object, ..user }, in_values(&source.path))),
            None => Err(format!(
                "the chart of `{}` names it in {}, and no value sets that",
                user.object.address(),
                user.object.label()
            )),
        }
    }

    /// With every variable unknown, a block that has no instances today has one.
    fn edit_switched_off_uses(&mut self) -> Result<(), String> {
        let current = &self.members[0];
        let switched_on: FxHashSet<_> =
            current.objects().map(|object| type_and_name(object.address())).collect();
        let general = Analysis::of_instances(current.unit.without_inputs(), |instance| {
            !switched_on.contains(&type_and_name(&instance.address))
        });
        for object in &general.objects {
            let finder = UseFinder::new(object);
            for renamed in self.renamed.iter().filter(|renamed| renamed.at.member == 0) {
                // A namespace that comes from a variable is unknown there.
                let mut declaration = renamed.declaration.clone();
                if object.prepared.object.at_dotted("metadata.namespace") == Some(&Json::Unknown) {
                    declaration.owner.namespace = None;
                }
                for path in finder.uses_of(renamed.at.object, &declaration) {
                    if self
                        .splices
                        .set(&general.input.evaluation, object, &path, &renamed.new_name)
                        .is_none()
                    {
                        return Err(self.not_editable(Located { member: 0, object }, &path));
                    }
                }
            }
        }
        Ok(())
    }

    pub fn not_editable(&self, at: Located<'_>, path: &FieldPath) -> String {
        format!(
            "`{path}` of `{}`{} is computed, or is written where kubetf cannot edit it",
            at.object.address(),
            self.members[at.member].suffix()
        )
    }
}

/// One module may be called under different names, so the calls are left out.
fn type_and_name(address: &Address) -> (&str, &str) {
    (&address.resource_type, &address.name)
}
