// Model 5 of Zorowitz et al. (2023), non-centred and vectorised.
functions {
  // The sum of log P(outcome), for a lower asymptote `guess`, with right and wrong kept apart.
  real outcomes(vector right, vector wrong, real guess) {
    return sum(log(guess + (1 - guess) * inv_logit(right))) + bernoulli_logit_lpmf(0 | wrong);
  }
}
data {
  int n_people, n_items, n_templates, n_right, n_wrong;
  array[n_right] int right_person, right_item;
  array[n_wrong] int wrong_person, wrong_item;
  array[n_items] int template_of;
  matrix[n_people, 4] covariates;
  matrix[n_items, 5] features;
}
parameters {
  vector[4] raw_rho;
  vector[5] beta_effects, alpha_effects;
  vector<lower=0>[3] sigma;
  vector[n_people] z_theta;
  vector[n_templates] z_beta_template, z_alpha_template;
  vector[n_items] z_beta_clone;
}
transformed parameters {
  vector[4] rho = tanh(raw_rho) / 2;
  vector[n_items] beta = features * beta_effects + (sigma[1] * z_beta_template)[template_of]
                         + sigma[2] * z_beta_clone;
  vector[n_items] alpha = 5 * Phi_approx(-0.625 + features * alpha_effects
                                         + (sigma[3] * z_alpha_template)[template_of]);
}
model {
  vector[n_people] theta = covariates * rho + sqrt(1 - dot_self(rho)) * z_theta;
  target += outcomes(alpha[right_item] .* theta[right_person] - beta[right_item],
                     alpha[wrong_item] .* theta[wrong_person] - beta[wrong_item], 0.25);
  raw_rho ~ std_normal();
  beta_effects ~ std_normal();
  alpha_effects ~ std_normal();
  sigma ~ student_t(3, 0, 1);
  z_theta ~ std_normal();
  z_beta_template ~ std_normal();
  z_alpha_template ~ std_normal();
  z_beta_clone ~ std_normal();
}
