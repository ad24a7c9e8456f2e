//! A step of Adam in one pass over memory.

use bitgym_gym::Isa;

/// The coefficients of one step: `parameter −= rate × mean / (√square + epsilon)`.
#[derive(Clone, Copy)]
pub(crate) struct AdamStep {
    /// The factor on the gradient.
    pub scale: f32,
    pub betas: [f32; 2],
    pub rate: f32,
    pub epsilon: f32,
}

impl AdamStep {
    pub(crate) fn apply(
        self,
        isa: Isa,
        [parameters, means, squares]: [&mut [f32]; 3],
        gradient: &[f32],
    ) {
        let Self { scale, betas: [beta1, beta2], rate, epsilon } = self;
        let each = parameters.iter_mut().zip(means).zip(squares).zip(gradient);
        isa.run(
            #[inline(always)]
            move || {
                for (((parameter, mean), square), grad) in each {
                    let grad = scale * grad;
                    *mean += (1.0 - beta1) * (grad - *mean);
                    *square += (1.0 - beta2) * (grad * grad - *square);
                    *parameter -= rate * *mean / (square.sqrt() + epsilon);
                }
            },
        );
    }
}
