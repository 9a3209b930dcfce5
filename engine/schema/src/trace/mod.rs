//! Finds the shapes of types, by watching serde read and write samples of them.
//!
//! A `probe` poses as a deserialiser, and notes in the `graph` what a type asks for. It answers
//! with the least value: `None`, no items, 0. What it leaves unopened becomes a *job*, which is a
//! route from the root to that place, for a later sample to follow. So every option, list and
//! variant is entered once, also in a recursive type.
//!
//! Each sample is then written, and `compare` checks that the type writes what it has read. It also
//! learns the names, as a deserialiser gets them mixed with their aliases. `lower` turns the graph
//! into a [`Schema`].

mod compare;
mod graph;
mod lower;
mod probe;

use std::panic::{AssertUnwindSafe, catch_unwind};

use serde::{Serialize, de::DeserializeOwned};

use self::{
    graph::{Graph, Job, NodeId},
    probe::{Probe, Stop},
};
use crate::{
    Channel, Declarations, Error, InputFilter, Schema,
    declare::Declared,
    encode::{Observer, Token, encode_observed},
};

/// A value as it is written.
pub(crate) struct Sample {
    bytes: Vec<u8>,
    tokens: Vec<(Token, usize)>,
    /// It is told last, as reading often finds a plainer cause.
    failure: Option<String>,
}

pub(crate) type Sampler = fn(&mut Probe<'_>, NodeId) -> Result<Sample, Error>;

/// It ends a type that branches without end.
const MAX_JOBS: usize = 100_000;
/// How many of its last numbers, texts and lists are varied when a type refuses a sample.
const MAX_VARIED: usize = 16;

pub(crate) fn trace(declarations: Declarations) -> Result<Schema, Error> {
    let all: Vec<_> = declarations.iter().filter_map(|each| each.declared()).collect();
    let (mut graph, mut roots) = (Graph::default(), Vec::new());
    for (index, declared) in all.iter().enumerate() {
        check_unique(declared, &all[..index])?;
        let root = graph.add();
        explore(&mut graph, root, declared.sampler).map_err(|error| {
            let Declared { channel, name, .. } = declared;
            Error::new(format_args!("the {channel} `{name}` cannot be typed: {error}"))
        })?;
        roots.push((declared, root));
    }
    Ok(lower::lower(&graph, &roots, InputFilter::new(declarations).takes_raw))
}

pub(crate) fn sample<T: Serialize + DeserializeOwned>(
    probe: &mut Probe<'_>,
    root: NodeId,
) -> Result<Sample, Error> {
    let value: T = probe.read(root, std::marker::PhantomData)?;
    let (mut bytes, mut tokens) = (Vec::new(), Vec::new());
    let failure = encode_observed(&value, &mut bytes, &mut tokens).err().map(|error| {
        let owner = compare::innermost(&tokens).unwrap_or(std::any::type_name::<T>());
        format!("in `{owner}`, {error}")
    });
    Ok(Sample { bytes, tokens, failure })
}

impl Observer for Vec<(Token, usize)> {
    fn note(&mut self, token: Token, at: usize) {
        self.push((token, at));
    }
}

fn check_unique(declared: &Declared, earlier: &[Declared]) -> Result<(), Error> {
    let Declared { channel, number, name, .. } = *declared;
    let refuse = |cause: String| Err(Error::new(format_args!("`SCHEMA` has {cause}")));
    if name.is_empty() || channel == Channel::Topic && name.contains('/') {
        return refuse(format!("the {channel} {name:?}, whose name is empty or holds a `/`"));
    }
    for other in earlier.iter().filter(|other| other.channel == channel) {
        if other.name == name {
            return refuse(format!("two {channel}s with the name `{name}`"));
        } else if other.number == number && channel != Channel::Topic {
            let other = other.name;
            return refuse(format!(
                "two {channel}s with the number {number}: `{other}` and `{name}`"
            ));
        }
    }
    Ok(())
}

fn explore(graph: &mut Graph, root: NodeId, sampler: Sampler) -> Result<(), String> {
    let mut samples = Vec::new();
    graph.jobs.push_back(Job::default());
    while let Some(job) = graph.jobs.pop_front() {
        if samples.len() == MAX_JOBS {
            return Err(
                "it nests without end: give the field of its recursive newtype a name".into()
            );
        }
        if let Some(sample) = (Run { graph, root, sampler, job: &job }).sample()? {
            samples.push((job, sample));
        }
    }
    // Only now are all shapes known that a default value can hold.
    samples.iter().try_for_each(|(job, sample)| compare::compare(graph, root, job, sample))?;
    graph.check_whole()
}

struct Run<'a> {
    graph: &'a mut Graph,
    root: NodeId,
    sampler: Sampler,
    job: &'a Job,
}

enum Outcome {
    /// `None` if the job names a variant that does not exist, or a field that must be given.
    Done(Option<Sample>),
    Rejected {
        cause: String,
        choices: Vec<NodeId>,
    },
}

impl Run<'_> {
    /// A type such as `NonZeroU32` refuses the least value, so others are tried in its place.
    fn sample(&mut self) -> Result<Option<Sample>, String> {
        let mut outcome = self.attempt()?;
        loop {
            outcome = match outcome {
                Outcome::Done(sample) => return Ok(sample),
                Outcome::Rejected { cause, choices } => self.vary(&choices)?.ok_or(cause)?,
            };
        }
    }

    /// Keeps the first other choice with which the type reads further.
    fn vary(&mut self, choices: &[NodeId]) -> Result<Option<Outcome>, String> {
        for &node in choices.iter().rev().take(MAX_VARIED) {
            let first = self.graph[node].choice;
            for choice in first + 1..probe::CHOICES {
                self.graph[node].choice = choice;
                match self.attempt()? {
                    Outcome::Rejected { choices: now, .. } if now.len() <= choices.len() => {}
                    outcome => return Ok(Some(outcome)),
                }
            }
            self.graph[node].choice = first;
        }
        Ok(None)
    }

    fn attempt(&mut self) -> Result<Outcome, String> {
        let mut probe = Probe::new(self.graph, self.job);
        let result = catch_unwind(AssertUnwindSafe(|| (self.sampler)(&mut probe, self.root)));
        match (probe.stopped.take(), result.unwrap_or_else(|_| Err(Error::new("it panicked")))) {
            (Some(Stop::Refused(cause)), _) => Err(cause),
            (Some(Stop::NoSuchVariant { is_on_route: true }), _) => Ok(Outcome::Done(None)),
            (Some(Stop::NoSuchVariant { .. }), _) => self.attempt(),
            (None, Ok(sample)) => Ok(Outcome::Done(Some(sample))),
            (None, Err(_)) if self.job.omitted.is_some() => Ok(Outcome::Done(None)),
            (None, Err(error)) => Ok(Outcome::Rejected {
                cause: format!(
                    "{} refuses every sample, one with \"{error}\": use a plain type, and check \
                     the value in the game",
                    probe.place()
                ),
                choices: probe.choices,
            }),
        }
    }
}
