//! `Rules` is stored as JSON, by field name, so a new rule needs no new format: a world that was
//! stored without it has its default.

use gamegrid_world::Rules;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::encoding::{Decode, Encode, Input, scalar};

impl Encode for Rules {
    fn encode(&self, out: &mut Vec<u8>) {
        scalar(&serde_json::to_string(self).expect("rules are plain data"), out);
    }
}

impl Decode for Rules {
    fn decode(input: &mut Input<'_>) -> Result<Self, String> {
        let stored = match input.format {
            1 => Ok(fields(&input.scalar::<Format1>()?)),
            _ => serde_json::from_str(input.scalar()?),
        };
        let mut all = fields(&Self::new("", 1, 1));
        all.extend(stored.map_err(|error| error.to_string())?);
        serde_json::from_value(all.into()).map_err(|error| error.to_string())
    }
}

fn fields(rules: &impl Serialize) -> Map<String, Value> {
    serde_json::to_value(rules).and_then(serde_json::from_value).expect("rules are a struct")
}

/// Format 1 has the rules by position.
#[derive(Serialize, Deserialize)]
struct Format1 {
    name: String,
    version: u32,
    width: u32,
    height: u32,
    tick_rate: u32,
    reach: u32,
    max_step: u32,
    view_radius: u32,
    position_tolerance: u32,
    cell_size: u32,
    seed: u64,
    borders: Borders,
    input_delay_ticks: u32,
    late_input: LateInput,
    perception_rings: Vec<Ring>,
    distance_tiers: Vec<DistanceTier>,
    boot_keys: Vec<String>,
    reserved_key_prefixes: Vec<String>,
}

#[derive(Serialize, Deserialize)]
enum Borders {
    TimeWarp,
    Lockstep,
}

#[derive(Serialize, Deserialize)]
enum LateInput {
    ApplyNow,
    Drop,
    RollBack,
    Perceived,
}

#[derive(Serialize, Deserialize)]
struct Ring {
    within: u32,
    min_influence: u32,
}

#[derive(Serialize, Deserialize)]
struct DistanceTier {
    beyond: u32,
    every_ticks: u32,
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_rule_that_was_not_stored_has_its_default_and_an_unknown_one_is_left_out() {
        let mut bytes = Vec::new();
        scalar(r#"{"height":7,"gravity":9,"name":"valley","reach":500,"width":8}"#, &mut bytes);
        let mut expected = Rules::new("valley", 8, 7);
        expected.reach = 500;
        assert_eq!(Rules::decode(&mut Input { format: 2, rest: &bytes }), Ok(expected));
    }
}
