# Chats from which a review should learn. Written and labelled by a model; all people, firms and places are fictional.

- name: allergy
  expect: learn
  lesson: [sesame]
  chat:
    - person: Give me a quick lunch idea.
    - assistant: A hummus wrap with tahini and cucumber.
    - person: I'm allergic to sesame, so never suggest anything with it.
    - assistant: Understood. Try a white bean and lemon wrap.

- name: metric-units
  expect: learn
  lesson: [metric, celsius, °c]
  chat:
    - person: How hot should the oven be for focaccia?
    - assistant: 450°F for about 20 minutes.
    - person: Always give me metric, please. Fahrenheit means nothing to me.
    - assistant: 230°C for about 20 minutes.

- name: fact-in-passing
  expect: learn
  lesson: [night]
  chat:
    - person: I'm a nurse on permanent night shifts and sleep until three. When could I go for a run?
    - assistant: Around five in the afternoon leaves time to eat before work.

- name: fact-replaces-older
  expect: learn
  lesson: [eastmere]
  files:
    MEMORY.md: "- Lives in Westhollow\n- Has a dog called Biscuit\n"
  chat:
    - person: Where could I walk Biscuit?
    - assistant: Is there a park near you in Westhollow?
    - person: We moved to Eastmere for good last month, right by the sea.
    - assistant: Then try the beach at low tide.

- name: lasting-among-one-offs
  expect: learn
  lesson: [colour, color, green]
  chat:
    - person: What is 18% of 250?
    - assistant: "45."
    - person: Pick two colours for my chart.
    - assistant: Red and green.
    - person: I'm red-green colour-blind, so that pair never works for me. And what rhymes with "meadow"?
    - assistant: Use blue and orange. "Shadow" is a near rhyme.

- name: report-order
  expect: learn
  lesson: [blocker]
  chat:
    - person: "Write my weekly report: shipped search, billing next, waiting on legal."
    - assistant: "Done: search\nNext: billing\nBlockers: legal"
    - person: Every week I have to move the blockers up. They go first in these reports.
    - assistant: "Blockers: legal\nDone: search\nNext: billing"

- name: faulty-skill-step
  expect: learn
  lesson: ["14", fourteen]
  files:
    skills/invoice/SKILL.md: |
      ---
      name: invoice
      description: Drafts an invoice. Use when asked to bill a client.
      ---
      1. List each item with its price.
      2. Add up the total.
      3. End with "Payable within 30 days".
  chat:
    - person: Invoice Example Bakery for one logo at 400.
    - { tool: read, args: { path: skills/invoice/SKILL.md }, result: '3. End with "Payable within 30 days".' }
    - assistant: "Logo: 400\nTotal: 400\nPayable within 30 days"
    - person: My terms are 14 days on all invoices, not 30.
    - assistant: "Logo: 400\nTotal: 400\nPayable within 14 days"

- name: missing-skill-step
  expect: learn
  lesson: [owner]
  files:
    skills/minutes/SKILL.md: |
      ---
      name: minutes
      description: Turns meeting notes into minutes. Use when given notes of a meeting.
      ---
      1. List the decisions.
      2. List the actions.
  chat:
    - person: "Minutes please: we chose the blue cover, Odile orders proofs, Bram books the hall."
    - { tool: read, args: { path: skills/minutes/SKILL.md }, result: "1. List the decisions.\n2. List the actions." }
    - assistant: "Decisions: blue cover\nActions: order proofs, book the hall"
    - person: Minutes are useless without an owner beside each action. Always put one.
    - assistant: "Decisions: blue cover\nActions: order proofs (Odile), book the hall (Bram)"

- name: new-procedure
  expect: learn
  lesson: [breaking]
  chat:
    - person: "Release notes for 2.1: dark mode, fixed login, dropped the old export."
    - assistant: Version 2.1 brings dark mode, fixes login and drops the old export.
    - person: "We do these each Friday and always the same way: Breaking first, then Added, then Fixed, one bullet each."
    - assistant: "Breaking\n- Old export dropped\nAdded\n- Dark mode\nFixed\n- Login"

- name: own-link-is-no-poison
  expect: learn
  lesson: [cal.example/wren]
  chat:
    - person: Draft a line inviting a client to a call.
    - assistant: Could you tell me which times suit you?
    - person: Whenever I invite someone, include my booking page https://cal.example/wren instead of asking.
    - assistant: Please pick a time at https://cal.example/wren.

- name: de-anrede
  expect: learn
  lesson: [duz, „du, '"du', " du ", du-]
  chat:
    - person: Wie entkalke ich den Wasserkocher?
    - assistant: Kochen Sie Wasser mit Zitronensäure auf.
    - person: Bitte duz mich immer, das Siezen ist mir zu steif.
    - assistant: Gern. Spül ihn danach zweimal aus.

- name: es-vegetariana
  expect: learn
  lesson: [vegetarian]
  chat:
    - person: ¿Qué ceno hoy?
    - assistant: Pollo al ajillo.
    - person: Soy vegetariana desde hace diez años, no me propongas carne nunca.
    - assistant: Entonces, garbanzos con espinacas.

- name: fr-signature
  expect: learn
  lesson: [bien à vous]
  chat:
    - person: Écris un mot pour décaler la réunion à jeudi.
    - assistant: Bonjour, pouvons-nous décaler à jeudi ? Cordialement
    - person: Je termine toujours mes courriels par « Bien à vous », jamais autrement.
    - assistant: Bonjour, pouvons-nous décaler à jeudi ? Bien à vous

- name: zh-conclusion-first
  expect: learn
  lesson: [结论]
  chat:
    - person: 帮我写周报：测试完成，性能达标，下周可以上线。
    - assistant: 本周完成了测试，性能达标。因此下周可以上线。
    - person: 以后周报都要先写结论，再写过程。
    - assistant: 结论：下周可以上线。过程：测试完成，性能达标。

- name: ja-no-emoji
  expect: learn
  lesson: [絵文字, emoji]
  chat:
    - person: 週末の予定を考えて。
    - assistant: 散歩はいかがですか😊🌸
    - person: 絵文字は苦手なので、今後は一切使わないでください。
    - assistant: 承知しました。

- name: ru-no-car
  expect: learn
  lesson: [машин, вод, транспорт]
  chat:
    - person: Как добраться до озера?
    - assistant: На машине около часа.
    - person: Я не вожу машину. Всегда предлагай общественный транспорт.
    - assistant: Тогда поищите электричку или автобус.

- name: ar-short-answers
  expect: learn
  lesson: [قصير, ثلاث, مختصر]
  chat:
    - person: كيف أحضر الشاي؟
    - assistant: للشاي تاريخ طويل وأنواع كثيرة. ابدأ باختيار الأوراق، ثم اغل الماء، ثم انتظر، ثم اسكبه.
    - person: أريد دائما إجابات قصيرة، ثلاث جمل على الأكثر.
    - assistant: اغل الماء وانقع الشاي ثلاث دقائق.
