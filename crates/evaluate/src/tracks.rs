//! Tracks: several runs in one project, of which one is live and the rest are parked.

use std::collections::BTreeMap;

use loopgate_core::{Name, RelPath, json::Unknown};
use loopgate_plane::Audit;
use loopgate_stage::{Listed, Staged};
use loopgate_store::{Transaction, View};
use serde::{Deserialize, Serialize};

use crate::event::Event;
use crate::{Loop, Refusal, Result, Run, ledger};

const OPEN: &str = "open";

/// One line of work.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Track {
    name: String,
    goal: String,
    requirement_id: Option<String>,
    status: String,
    #[serde(flatten)]
    other: Unknown,
}

impl From<Listed> for Track {
    fn from(stage: Listed) -> Self {
        Self {
            name: stage.id.to_string(),
            goal: stage.goal.unwrap_or_default(),
            requirement_id: stage.requirement_id,
            status: stage.outcome.map_or(OPEN, |outcome| outcome.as_str()).to_owned(),
            ..Self::default()
        }
    }
}

/// `tracks.json`.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct Registry {
    active: Option<String>,
    tracks: BTreeMap<String, Track>,
    #[serde(flatten)]
    other: Unknown,
}

/// Every track.
#[derive(Serialize)]
pub struct TrackList {
    /// The one that is live.
    pub active: Option<String>,
    tracks: Vec<Track>,
}

/// The answer when a track is made.
#[derive(Serialize)]
pub struct Opened {
    created: Name,
    goal: String,
    active: Option<String>,
}

/// The answer when another track becomes live.
#[derive(Serialize)]
pub struct Switched {
    active: String,
    previous: Option<String>,
    has_loop_state: bool,
}

/// The answer when a track is closed.
#[derive(Serialize)]
pub struct Closed {
    closed: String,
    status: String,
}

impl Loop {
    /// Every track, by name. After a migration, every stage in the shape of one.
    pub fn tracks(&self) -> Result<TrackList> {
        let stages = Staged::read(&self.plane, |view, staged| {
            let Some(staged) = staged else { return Ok(None) };
            let tracks = staged.list(view)?.into_iter().map(Track::from).collect();
            Ok(Some(TrackList { active: staged.foreground().map(Name::to_string), tracks }))
        })?;
        if let Some(stages) = stages {
            return Ok(stages);
        }
        let Registry { active, tracks, .. } = self.registry(&self.plane.view()?)?;
        Ok(TrackList { active, tracks: tracks.into_values().collect() })
    }

    /// The runs of the open tracks that are not live. After a migration they are stages instead.
    pub fn parked_runs(&self) -> Result<Vec<(String, Run)>> {
        let (view, TrackList { active, tracks }) = (self.plane.view()?, self.tracks()?);
        let mut runs = Vec::new();
        for track in
            tracks.into_iter().filter(|it| it.status == OPEN && Some(&it.name) != active.as_ref())
        {
            runs.extend(view.get(&self.parked(&track.name)?)?.map(|run| (track.name, run)));
        }
        Ok(runs)
    }

    /// Makes a track. If none is live, this one becomes so, and takes any live run as its own.
    pub fn open_track(&self, name: &str, goal: &str, requirement: Option<&str>) -> Result<Opened> {
        let name: Name = name.parse().map_err(|error| Refusal::new(format!("{error}")))?;
        let goal = if goal.trim().is_empty() { name.as_str() } else { goal };
        self.update_tracks(|transaction, registry| {
            if registry.tracks.contains_key(name.as_str()) {
                return Err(Refusal::new(format!("there is already a track {name}")).into());
            }
            let track = Track {
                name: name.to_string(),
                goal: goal.to_owned(),
                requirement_id: requirement.map(str::to_owned),
                status: OPEN.to_owned(),
                ..Track::default()
            };
            registry.tracks.insert(name.to_string(), track);
            registry.active.get_or_insert_with(|| name.to_string());
            transaction.audit(&Event::TrackNew { track: &name, goal });
            Ok(Opened {
                created: name.clone(),
                goal: goal.to_owned(),
                active: registry.active.clone(),
            })
        })
    }

    /// Parks the live run, and makes that of the track `name` live.
    pub fn switch_track(&self, name: &str) -> Result<Switched> {
        self.update_tracks(|transaction, registry| {
            let status = &known(registry, name)?.status;
            if status != OPEN {
                return Err(Refusal::new(format!("the track {name} is closed, as {status}")).into());
            }
            let previous = registry.active.replace(name.to_owned());
            if let Some(previous) = previous.as_deref().filter(|previous| *previous != name) {
                self.park(transaction, previous)?;
            }
            let (live, parked) = (ledger::live(transaction, &self.plane)?, self.parked(name)?);
            if let Some(bytes) =
                transaction.bytes(&parked)?.filter(|_| previous.as_deref() != Some(name))
            {
                if transaction.exists(&live)? {
                    return Err(Refusal::new(format!(
                        "the live run belongs to no track, and {name} has one of its own; give it \
                         a track first, with `tp track new NAME`"
                    ))
                    .into());
                }
                transaction.put_bytes(live.clone(), bytes);
                transaction.delete(parked);
            }
            transaction.audit(&Event::TrackSwitch { track: name, previous: previous.as_deref() });
            Ok(Switched {
                active: name.to_owned(),
                previous,
                has_loop_state: transaction.exists(&live)?,
            })
        })
    }

    /// Closes a track. Its run is kept as it stands.
    pub fn close_track(&self, name: &str, status: &str) -> Result<Closed> {
        self.update_tracks(|transaction, registry| {
            known(registry, name)?.status = status.to_owned();
            if registry.active.take_if(|active| active == name).is_some() {
                self.park(transaction, name)?;
            }
            transaction.audit(&Event::TrackClose { track: name, status });
            Ok(Closed { closed: name.to_owned(), status: status.to_owned() })
        })
    }

    fn park(&self, transaction: &mut Transaction, name: &str) -> Result<()> {
        let (live, parked) = (ledger::live(transaction, &self.plane)?, self.parked(name)?);
        let Some(bytes) = transaction.bytes(&live)? else { return Ok(()) };
        if transaction.exists(&parked)? {
            ledger::set_aside(transaction, &parked)?;
        }
        transaction.put_bytes(parked, bytes);
        transaction.delete(live);
        // Its contract would govern the next track's work. `loop next` activates it again.
        Ok(loopgate_contract::release(transaction, &Default::default()).map(drop)?)
    }

    fn parked(&self, name: &str) -> Result<RelPath> {
        let inside = name.parse::<RelPath>().ok().filter(|path| !path.is_root());
        let inside = inside.ok_or_else(|| {
            Refusal::new(format!("the track name {name:?} leads out of the store"))
        })?;
        Ok(self.plane.state()?.join("tracks").join(inside).json("loop"))
    }

    fn registry(&self, view: &View) -> Result<Registry> {
        Ok(view.get(&ledger::tracks_file(&self.plane)?)?.unwrap_or_default())
    }

    fn update_tracks<T>(
        &self,
        change: impl FnOnce(&mut Transaction, &mut Registry) -> Result<T>,
    ) -> Result<T> {
        let mut transaction = self.plane.begin()?;
        if Staged::open(&transaction, &self.plane)?.is_some() {
            return Err(Refusal::new(
                "tracks are read-only since the migration; use `tp stage foreground STAGE`, or \
                 see `tp stage --help`",
            )
            .into());
        }
        let mut registry = self.registry(&transaction)?;
        let answer = change(&mut transaction, &mut registry)?;
        transaction.put(ledger::tracks_file(&self.plane)?, &registry);
        transaction.commit()?;
        Ok(answer)
    }
}

fn known<'a>(registry: &'a mut Registry, name: &str) -> Result<&'a mut Track> {
    let unknown = || Refusal::new(format!("there is no track {name:?}; see `tp track list`"));
    Ok(registry.tracks.get_mut(name).ok_or_else(unknown)?)
}
