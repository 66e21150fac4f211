phases:
  - name: Qualification
    instructions: |
      Find out whether this deployment should happen. Write $RUN_DIR/qualification.md with one line each for
      "Customer:", "Problem:", "Sponsor:", "Budget:", "Deadline:" and "Success:" (a number that can be measured).
    gates:
      - run: bash $SKILL_DIR/checks.sh fields $RUN_DIR/qualification.md Customer Problem Sponsor Budget Deadline Success
      - confirm: Do we take this deployment on?

  - name: Site survey
    profiles: [industrial]
    instructions: |
      Have someone walk the site. Write $RUN_DIR/site-survey.md with "Power:", "Network:", "Environment:"
      (heat, dust, water, vibration), "Hazards:" and "Access:" (permits, inductions, shutdown windows).
    gates:
      - run: bash $SKILL_DIR/checks.sh fields $RUN_DIR/site-survey.md Power Network Environment Hazards Access
      - confirm: Was the survey made on site?

  - name: Plan
    instructions: |
      Write $RUN_DIR/plan.md with "Scope:", "Excluded:", "Owner:", "Schedule:" and "Rollback:" (when to give up,
      and how to restore what was there). Send it to the person, for the customer to agree.
    gates:
      - run: bash $SKILL_DIR/checks.sh fields $RUN_DIR/plan.md Scope Excluded Owner Schedule Rollback
      - confirm: Has the customer agreed to the plan?

  - name: Safety
    profiles: [industrial]
    instructions: |
      Write $RUN_DIR/safety.md as a checklist ("- [ ]"): the risk assessment, the permit to work, lockout and tagout,
      protective equipment, and a control for each hazard in the survey. Tick a box only when a person reports it done.
    gates:
      - run: bash $SKILL_DIR/checks.sh ticked $RUN_DIR/safety.md
      - confirm: Has the site's safety officer released the work?

  - name: Installation
    instructions: |
      Turn the plan into a checklist in $RUN_DIR/installation.md, with a backup first and a smoke test last.
      Tick each step as it is reported, with versions and settings. Keep passwords out of it.
    gates:
      - run: bash $SKILL_DIR/checks.sh ticked $RUN_DIR/installation.md
      - confirm: Are all guards back in place, and were the emergency stops tested?
        profiles: [industrial]

  - name: Acceptance test
    profiles: [industrial]
    instructions: |
      Write $RUN_DIR/acceptance.md as a checklist of tests under real load, each with its expected and measured value.
      Include the success measure from qualification, and recovery from loss of power and of network.
    gates:
      - run: bash $SKILL_DIR/checks.sh ticked $RUN_DIR/acceptance.md
      - confirm: Did the customer witness and accept the tests?

  - name: Hand-off
    instructions: |
      Write $RUN_DIR/runbook.md for whoever runs the system: daily use, backups, known faults and whom to call.
      Once the customer has signed, write $RUN_DIR/sign-off.md with "Signed by:", "Date:" and "Open items:".
    gates:
      - file: $RUN_DIR/runbook.md
      - run: bash $SKILL_DIR/checks.sh fields $RUN_DIR/sign-off.md "Signed by" Date "Open items"
      - confirm: Have you seen the customer's signature on the hand-off?
