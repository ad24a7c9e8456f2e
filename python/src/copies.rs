//! The arrays of a batch with `copy=True`, which no later step may change.

use std::ptr;
use std::sync::{Arc, Mutex, Weak};

use bitgym_gym::VecEnv;
use bitgym_gym::ndarray::{ArrayView2, ArrayView4, Ix2, Ix4};
use numpy::npyffi::{_PyArray_GET_ITEM_DATA, NPY_ORDER::NPY_CORDER};
use numpy::{PY_ARRAY_API, PyArray2, PyArray4, PyUntypedArray};
use numpy::{PyArrayDescrMethods, PyUntypedArrayMethods};
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyString, PyTuple};

use crate::errors::{Result, invalid};

pub(crate) type ObservationArrays<'py> = (Bound<'py, PyArray4<u8>>, Bound<'py, PyArray2<f32>>);

/// Wide stores are slower where they straddle two cache lines.
const CACHE_LINE: usize = 64;

type Memory = (Vec<u8>, Vec<f32>);

/// The memory of the observations that Python has dropped last. It is still in the cache, whereas
/// the allocator may hand out new pages.
#[derive(Default)]
pub(crate) struct SpareObservations(Arc<Mutex<Option<Memory>>>);

impl SpareObservations {
    pub(crate) fn take(&self, envs: &dyn VecEnv) -> OwnObservations {
        let obs = envs.current().obs;
        let new = || (vec![0; obs.planes.len() + CACHE_LINE], vec![0.0; obs.features.len()]);
        let memory = self.0.try_lock().ok().and_then(|mut it| it.take()).unwrap_or_else(new);
        let shapes = (obs.planes.raw_dim(), obs.features.raw_dim());
        OwnObservations { memory, shapes, spare: Arc::downgrade(&self.0) }
    }
}

/// The observations of one step. The arrays and all views of them keep it alive, as their base.
#[pyclass(frozen)]
pub(crate) struct OwnObservations {
    memory: Memory,
    shapes: (Ix4, Ix2),
    spare: Weak<Mutex<Option<Memory>>>,
}

impl OwnObservations {
    fn planes(&self) -> std::ops::Range<usize> {
        let first = self.memory.0.as_ptr().addr().wrapping_neg() % CACHE_LINE;
        first..first + self.memory.0.len() - CACHE_LINE
    }

    pub(crate) fn parts(&mut self) -> (&mut [u8], &mut [f32]) {
        let planes = self.planes();
        (&mut self.memory.0[planes], &mut self.memory.1)
    }

    pub(crate) fn into_arrays(self, py: Python<'_>) -> Result<ObservationArrays<'_>> {
        let owner = Bound::new(py, self)?;
        let own = owner.get();
        let planes = ArrayView4::from_shape(own.shapes.0, &own.memory.0[own.planes()]);
        let features = ArrayView2::from_shape(own.shapes.1, &own.memory.1);
        let (planes, features) = (planes.map_err(invalid)?, features.map_err(invalid)?);
        // SAFETY: the arrays keep the owner alive, and Rust leaves its memory alone until it is dropped.
        Ok(unsafe {
            (
                PyArray4::borrow_from_array(&planes, owner.clone().into_any()),
                PyArray2::borrow_from_array(&features, owner.clone().into_any()),
            )
        })
    }
}

impl Drop for OwnObservations {
    fn drop(&mut self) {
        if let Some(spare) = self.spare.upgrade()
            && let Ok(mut spare) = spare.try_lock()
        {
            *spare = Some(std::mem::take(&mut self.memory));
        }
    }
}

/// Copies of a step's dozen small arrays. One call of NumPy's `copy` for each would take a quarter as
/// long as the step.
#[pyclass(frozen)]
pub(crate) struct Copier {
    columns: [Py<PyUntypedArray>; 3],
    info: Py<PyDict>,
    entries: Vec<(Py<PyString>, Py<PyUntypedArray>)>,
}

#[pymethods]
impl Copier {
    /// `columns` are the rewards and the two flags, and `info` is a dict of arrays.
    #[new]
    fn new(columns: [Py<PyUntypedArray>; 3], info: Bound<'_, PyDict>) -> PyResult<Self> {
        Ok(Self { columns, entries: info.items().extract()?, info: info.copy()?.unbind() })
    }

    /// Returns all that Gymnasium's `step` does.
    fn results<'py>(&self, observations: Bound<'py, PyAny>) -> PyResult<Bound<'py, PyTuple>> {
        let py = observations.py();
        let info = self.info.bind(py).copy()?;
        for (key, array) in &self.entries {
            info.set_item(key, copy_of(array.bind(py))?)?;
        }
        let [rewards, terminated, truncated] =
            self.columns.each_ref().map(|it| copy_of(it.bind(py)));
        PyTuple::new(py, [observations, rewards?, terminated?, truncated?, info.into_any()])
    }
}

fn copy_of<'py>(array: &Bound<'py, PyUntypedArray>) -> PyResult<Bound<'py, PyAny>> {
    let (py, dtype) = (array.py(), array.dtype());
    if !array.is_c_contiguous() || dtype.has_object() {
        return array.call_method0("copy");
    }
    let (source, bytes) = (array.as_array_ptr(), array.len() * dtype.itemsize());
    // SAFETY: both arrays are contiguous, with the same shape and the same type of plain data.
    unsafe {
        let new = PY_ARRAY_API.PyArray_NewLikeArray(py, source, NPY_CORDER, ptr::null_mut(), 0);
        let new = Bound::from_owned_ptr_or_err(py, new)?;
        let [from, to] = [source, new.as_ptr().cast()].map(|it| (*_PyArray_GET_ITEM_DATA(it)).data);
        ptr::copy_nonoverlapping(from, to, bytes);
        Ok(new)
    }
}
