use crate::cli::{
    failure::Failure,
    process::{print, print_json},
};
use crate::plan;

pub(crate) fn run(options: &plan::Options) -> Result<(), Failure> {
    let summary = plan::run(options)?;
    if options.json { print_json(&summary) } else { print(summary) }
}
