//! What can happen to a file.

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Harm {
    Missing,
    Emptied,
    CutAt(usize),
    Flipped {
        at: usize,
        bits: u8,
    },
    /// By the largest 32-bit varint, which as a fixed integer is absurd too.
    Overwritten {
        at: usize,
    },
}

impl Harm {
    /// The first round has every kind; later ones only change bytes.
    pub(super) fn for_round(round: usize, size: usize, random: &mut fastrand::Rng) -> Vec<Self> {
        let [cut, at, other] = [(); 3].map(|()| random.usize(..size));
        let bits = if random.bool() { 1 << random.u8(..8) } else { random.u8(1..) };
        let changes = [Self::Flipped { at, bits }, Self::Overwritten { at: other }];
        match round {
            0 => vec![Self::Missing, Self::Emptied, Self::CutAt(cut), changes[0]],
            _ => vec![changes[round % 2]],
        }
    }

    pub(super) fn changes_bytes(self) -> bool {
        matches!(self, Self::Flipped { .. } | Self::Overwritten { .. })
    }

    pub(super) fn apply(self, content: &[u8]) -> Option<Vec<u8>> {
        let mut content = content.to_vec();
        match self {
            Self::Missing => return None,
            Self::Emptied => content.clear(),
            Self::CutAt(length) => content.truncate(length),
            Self::Flipped { at, bits } => content[at] ^= bits,
            Self::Overwritten { at } => {
                let absurd = [0xfe, 0xff, 0xff, 0xff, 0x07];
                content[at..].iter_mut().zip(absurd).for_each(|(byte, new)| *byte = new);
            }
        }
        Some(content)
    }
}
