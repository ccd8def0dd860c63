//! Calls for counters, advice and debug geometry.

use super::*;

/// Runs a call that writes text: first with no room, then with the room that it asked for.
fn text(call: impl Fn(*mut ambit_text) -> Outcome<i32>) -> Outcome<String> {
    let mut out: ambit_text = blank();
    let failure = call(&mut out).unwrap_err();
    if failure.status != AMBIT_ERROR_TOO_SMALL {
        return Err(failure);
    }
    let mut bytes = vec![b'#'; out.total as usize];
    out = ambit_text { capacity: count(&bytes), text: bytes.as_mut_ptr().cast(), ..blank() };
    call(&mut out)?;
    Ok(CString::from_vec_with_nul(bytes).unwrap().into_string().unwrap())
}

impl Host {
    pub fn stats(&self) -> ambit_world_stats {
        let mut stats = blank();
        call!(self, ambit_world_get_stats(&mut stats)).unwrap();
        stats
    }

    pub fn telemetry(&self, realm: u32) -> Outcome<ambit_telemetry> {
        let mut telemetry = blank();
        call!(self, ambit_telemetry_get(realm, &mut telemetry))?;
        Ok(telemetry)
    }

    pub fn set_budget(&self, bytes: u64) {
        call!(self, ambit_world_set_budget(bytes)).unwrap();
    }

    pub fn reset_telemetry(&self) {
        call!(self, ambit_telemetry_reset()).unwrap();
    }

    /// The suggested cell size, and the words that go with it.
    pub fn advice(&self, realm: u32) -> Outcome<(f64, String)> {
        let cell_size = Cell::new(f64::NAN);
        let words =
            text(|out| call!(self, ambit_telemetry_advise(realm, cell_size.as_ptr(), out)))?;
        Ok((cell_size.get(), words))
    }

    pub fn svg(&self, realm: u32, layers: u32) -> Outcome<String> {
        text(|out| call!(self, ambit_debug_get_svg(realm, layers, out)))
    }

    /// The ends and the colour of each segment.
    pub fn lines(&self, realm: u32, layers: u32) -> Outcome<Vec<([Vec3; 2], u32)>> {
        let mut out: ambit_lines = blank();
        match call!(self, ambit_debug_get_lines(realm, layers, &mut out)) {
            Err(failure) if failure.status != AMBIT_ERROR_TOO_SMALL => return Err(failure),
            outcome => assert_eq!(outcome.is_ok(), out.total == 0),
        }
        let mut ends = vec![[[f64::NAN; 3]; 2]; out.total as usize];
        let mut colours = vec![u32::MAX; ends.len()];
        out.capacity = count(&ends);
        (out.ends, out.colours) = (ends.as_mut_ptr().cast(), colours.as_mut_ptr());
        call!(self, ambit_debug_get_lines(realm, layers, &mut out))?;
        Ok(ends.into_iter().zip(colours).collect())
    }
}
