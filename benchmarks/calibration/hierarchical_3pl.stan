// The hierarchical 3PL of Bürkner (2020), non-centred and vectorised.
data {
  int n_people, n_items, n_right, n_wrong;
  array[n_right] int right_person, right_item;
  array[n_wrong] int wrong_person, wrong_item;
}
transformed data {
  vector[n_items] wrongs = rep_vector(0, n_items);
  for (item in wrong_item) wrongs[item] += 1;
}
parameters {
  vector[3] mu;
  vector<lower=0>[3] sigma;
  cholesky_factor_corr[3] factor;
  matrix[n_items, 3] z_item;
  real<lower=0> scale;
  vector[n_people] theta;
}
transformed parameters {
  vector[n_items] alpha, beta, gamma;
  {
    matrix[n_items, 3] effects = z_item * diag_pre_multiply(sigma, factor)';
    beta = mu[1] + effects[:, 1];
    alpha = scale * exp(mu[2] + effects[:, 2]);
    gamma = inv_logit(mu[3] + effects[:, 3]);
  }
}
model {
  target += sum(log(gamma[right_item] + (1 - gamma)[right_item]
                    .* inv_logit(alpha[right_item] .* theta[right_person] - beta[right_item])));
  target += dot_product(wrongs, log1m(gamma))
            + bernoulli_logit_lupmf(0 | alpha[wrong_item] .* theta[wrong_person] - beta[wrong_item]);
  mu ~ normal([0, 0, -2], [2, 1, 0.5]);
  sigma ~ normal(0, [3, 1, 1]);
  factor ~ lkj_corr_cholesky(1);
  to_vector(z_item) ~ std_normal();
  scale ~ std_normal();
  theta ~ std_normal();
}
