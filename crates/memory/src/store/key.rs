//! Row keys. A frame's key is its project's number, its session's number in the project and its
//! place in the session, so that each of them is one range of rows.

use std::ops::RangeInclusive;

pub const PROJECT_LIMIT: i64 = 1 << 18;
const SESSION_BITS: u32 = 23;
const PLACE_BITS: u32 = 22;
/// Speech takes the places below this and tool activity those from it on, so a prompt and its
/// reply are neighbours however much happened between them.
pub const FIRST_ACTIVITY: u32 = 1 << (PLACE_BITS - 1);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct SessionKey(pub i64);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct FrameKey(pub i64);

impl SessionKey {
    pub fn new(project: i64, number: u32) -> Self {
        Self(project << SESSION_BITS | i64::from(number))
    }

    pub fn all_of(project: i64) -> RangeInclusive<Self> {
        Self::new(project, 0)..=Self::new(project, (1 << SESSION_BITS) - 1)
    }

    pub fn project(self) -> i64 {
        self.0 >> SESSION_BITS
    }

    pub fn number(self) -> u32 {
        (self.0 & ((1 << SESSION_BITS) - 1)) as u32
    }

    pub fn frame(self, place: u32) -> FrameKey {
        FrameKey(self.0 << PLACE_BITS | i64::from(place))
    }

    pub fn speech(self) -> RangeInclusive<FrameKey> {
        self.frame(0)..=self.frame(FIRST_ACTIVITY - 1)
    }

    pub fn activity(self) -> RangeInclusive<FrameKey> {
        self.frame(FIRST_ACTIVITY)..=*self.frames().end()
    }

    pub fn frames(self) -> RangeInclusive<FrameKey> {
        self.frame(0)..=self.frame((1 << PLACE_BITS) - 1)
    }
}

impl FrameKey {
    pub fn all_of(project: i64) -> RangeInclusive<Self> {
        let sessions = SessionKey::all_of(project);
        *sessions.start().frames().start()..=*sessions.end().frames().end()
    }

    pub fn session(self) -> SessionKey {
        SessionKey(self.0 >> PLACE_BITS)
    }

    pub fn place(self) -> u32 {
        (self.0 & ((1 << PLACE_BITS) - 1)) as u32
    }
}
